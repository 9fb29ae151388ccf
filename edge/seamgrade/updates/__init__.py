"""What technicians and stations say to each other about models."""
