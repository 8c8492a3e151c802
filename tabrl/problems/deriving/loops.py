class Joins:
    def __init__(self, subject):
        pass

    def place(self, depth):
        return None
