"""EVM code in its forms, and an interpreter that traces values."""
