# No word is hidden.
{}
