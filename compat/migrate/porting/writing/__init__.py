"""From nodes to code: one statement for each, repeats folded, and then the text of the files."""
