"""Values that every layer shares: sections, recipes, models and errors."""
