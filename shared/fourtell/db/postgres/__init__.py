"""A store on PostgreSQL: one that fails over, hangs, or stands behind a pooler."""
