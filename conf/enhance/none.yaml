# No denoiser.
{}
