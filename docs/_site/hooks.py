"""Gives MkDocs the repository's own layout, so that a link works there and in the site alike."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PUBLISHED = (
    "*.md",
    "LICENSE",
    "docs/**/*.md",
    "docs/*.svg",
    "migration_guides/*.md",
    "examples/**/*.md",
    "examples/**/*.py",
    "examples/*.ipynb",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Replaces what was found in `docs_dir` with the published files, by their paths from ROOT."""
    for file in list(files):
        if file.src_dir == config.docs_dir:
            files.remove(file)
    for path in sorted(path for pattern in PUBLISHED for path in ROOT.glob(pattern)):
        name = path.relative_to(ROOT).as_posix()
        files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, **context: object) -> str:
    """Drops the second word of a fence such as "```python before", which is for the tests."""
    return re.sub(r"^(```\w+) \w+$", r"\1", markdown, flags=re.MULTILINE)
