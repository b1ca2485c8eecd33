"""Reading and writing amounts, times and names as people do. Imports nothing heavy."""
