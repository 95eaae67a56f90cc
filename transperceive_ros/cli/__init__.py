"""The `transperceive` command, one subcommand a file."""
