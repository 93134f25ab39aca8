"""Where models are kept: our folders, the bundled model, Marian models and the hub, and exports."""
