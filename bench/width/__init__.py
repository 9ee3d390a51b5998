"""Times every public operation through C++, Python and the program, beside a peer or a floor."""
