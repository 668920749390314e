"""A ladder shows one object at rising values of one attribute, its rungs, and from two sides."""
