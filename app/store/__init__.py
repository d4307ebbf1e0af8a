"""What all workers and replicas share: models, their catalogue, and the records of jobs and traffic."""
