"""`factsum report`: an HTML page about the output of a job."""
