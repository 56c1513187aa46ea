"""What people read: the sheet's rows, the audit's reports, and their templates."""
