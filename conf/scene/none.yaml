# No noise. A space still applies.
{}
