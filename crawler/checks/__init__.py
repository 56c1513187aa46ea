"""Pure: from structured data to findings and sheet rows."""
