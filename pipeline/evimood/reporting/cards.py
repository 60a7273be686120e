def write_card(folder, summary=None):
    pass
