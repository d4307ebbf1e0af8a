"""The data folder, which every worker on the host shares: models, their catalogue, and the jobs' records."""
