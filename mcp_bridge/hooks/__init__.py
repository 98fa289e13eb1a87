"""What a client's hooks run, so that recall happens without asking."""
