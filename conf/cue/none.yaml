# Nothing is spliced on.
{}
