"""From the declarations that the entry scenario reaches to the scenario model."""
