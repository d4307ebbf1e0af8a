"""What answers: trained models, their voting rules and their scores."""
