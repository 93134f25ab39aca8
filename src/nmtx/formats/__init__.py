"""Reading and writing the files that users bring: plain lines, documents and corpora."""
