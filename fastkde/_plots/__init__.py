"""All drawing. These modules, and Matplotlib, are imported only when something is drawn."""
