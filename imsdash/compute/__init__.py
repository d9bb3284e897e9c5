"""How numerical loops are compiled and spread over cores. Nothing here knows about tissue."""
