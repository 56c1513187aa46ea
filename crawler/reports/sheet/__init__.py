"""Pure: from findings to the rows of sheet `schema`, keeping what people typed there."""
