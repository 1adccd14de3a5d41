"""The command line: parser, dispatch and exit statuses."""
