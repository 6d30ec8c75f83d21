# As it was said.
{}
