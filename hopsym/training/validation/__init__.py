"""What a fitted model is judged by besides its error: residuals, responses and bands."""
