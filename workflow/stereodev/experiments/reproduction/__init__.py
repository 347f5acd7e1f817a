"""The reproduction of the main result of Dominguez and Jacobs."""
