"""The envelope and the value codecs that run files and model files share."""
