"""What a user would do without graphhash, made as fast as we know how."""
