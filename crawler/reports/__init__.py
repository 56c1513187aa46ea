"""What people read. A page's findings group into `faults`, and those of all pages into `issues`."""
