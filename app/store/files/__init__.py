"""Where models' files are kept: in a folder or an S3 bucket."""
