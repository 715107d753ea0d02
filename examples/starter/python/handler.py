def transform_list(items: list[str]) -> list[str]:
    """Gets a batch of items, and returns one result for each."""
    if "" in items:
        raise ValueError("an item is empty")
    return [item.upper() for item in items]
