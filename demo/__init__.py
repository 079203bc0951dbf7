"""A tour of graphhash on 50,000 real molecules."""
