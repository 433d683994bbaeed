"""How vehicles move, and what can be measured between them."""
