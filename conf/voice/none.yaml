# The recording itself.
{}
