"""All that a Hermes release can change: lines, tables, status files, tools and end reasons."""
