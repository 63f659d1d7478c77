"""How often a study's intervals hold the truth, and how many labels it takes. See docs/methods.md."""
