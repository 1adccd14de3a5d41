"""One summary as HTML, for notebooks and the job report. Imports no other factsum package."""
