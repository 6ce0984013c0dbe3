"""The automatic estimate: edges, transforms, local likelihood, and the recipes that use them."""
