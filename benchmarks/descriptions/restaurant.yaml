Restaurant_Name: the name of a restaurant or a chain
Cuisine: a style of cooking, or a kind of place, such as thai, vegan, fast food or bakery
Dish: a particular food or drink
Amenity: a feature, service or atmosphere, such as outdoor tables, delivery or good for children
Location: where the place should be, such as nearby, on elm street or within 3 miles
Hours: when it should be open, such as open late, after 9 pm or lunch
Price: a word for how much it costs, such as cheap or moderate
Rating: how good it should be, such as best, 4 star or great reviews
guidelines:
  - The texts are spoken questions to a restaurant search, in lower case.
  - Entities do not nest here.
  - Leave out articles, and general words such as restaurant, place or food.
examples:
  - text: is there a cheap korean place near the harbour with a garden that is open past midnight
    entities:
      Price: cheap
      Cuisine: korean
      Location: near the harbour
      Amenity: garden
      Hours: open past midnight
  - text: does the copper kettle have the best dumplings in town
    entities:
      Restaurant_Name: copper kettle
      Rating: best
      Dish: dumplings
      Location: in town
