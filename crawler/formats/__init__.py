"""Every file that is read or written: the inbox, staging, workbooks and users' own files."""
