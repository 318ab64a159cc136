"""Records a program's run. Python runs this folder as a script, on the old side too."""
