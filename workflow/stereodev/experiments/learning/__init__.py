"""The developmental study of Dominguez and Jacobs."""
