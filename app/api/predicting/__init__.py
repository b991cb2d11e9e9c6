"""The path of a prediction: parse, predict, render."""
