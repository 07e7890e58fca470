PER: a person or a group of people, by name or by a common noun
FAC: something built to be in or to travel on, such as a house, a room, a street or a garden
GPE: a settlement or a country, such as a village, a town or a kingdom
LOC: a natural place, such as a river, a wood, the sea, the country or the world
VEH: a vehicle, such as a ship, a train or a carriage
ORG: a formal body, such as an army, a church or a firm
guidelines:
  - The texts are from novels.
  - Mark names and common noun phrases alike, but no pronoun on its own.
  - Mark the whole noun phrase, with its article, possessive, title, adjectives and any clause or phrase that modifies it.
  - Mark the entities inside such a phrase too, but not the parts of one name.
  - Animals are not people, unless they speak.
examples:
  - text: The old keeper of the lighthouse told Mrs. Quill's sister that he had never seen Bristol.
    entities:
      PER: [The old keeper of the lighthouse, Mrs. Quill's sister, Mrs. Quill]
      FAC: the lighthouse
      GPE: Bristol
  - text: A man who had served in the navy rowed his boat across the bay, and she waited.
    entities:
      PER: A man who had served in the navy
      ORG: the navy
      VEH: his boat
      LOC: the bay
