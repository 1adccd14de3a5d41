"""The fact-level extractor: inputs, network, selection and rendering."""
