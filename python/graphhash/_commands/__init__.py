"""The subcommands of `graphhash`. Each has `add_flags`, and `run`, which takes those flags."""
