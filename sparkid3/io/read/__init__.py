"""Reading tables: which files a path means, and how each family of formats becomes rows."""
