# The microphone's signal as it is.
{}
