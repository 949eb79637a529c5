// The search box: what typing does, the pin on what it finds, and the choice of a second region.

const TYPING_PAUSE_MS = 200;
const COMPARE_PROMPT = "Choose the second region: on the map, in a list, or by its name.";

// The map shows so many metres across when it goes to a name.
const METRES_ROUND = { town: 8000, district: 1500 };
const METRES_ROUND_LANDMARK = 700;
const CLOSEST_ZOOM_ON_REGION = 17;
const PIN_ROOM = L.point(130, 70); // The pixels that a pin's name needs to the map's edges.

class Finder {
  constructor(page) {
    this.page = page;
    this.box = byId("words");
    this.typing = undefined; // The timer that searches when the typing pauses.
    this.entered = true; // Whether the last search is over, so that the next is a new step back.
    this.comparing = false; // Whether the next region to be chosen is the second of two.
    this.seeking = false; // Whether that region is being looked for by name.
    this.pin = L.circleMarker([0, 0], {
      radius: 6,
      color: "white",
      weight: 2,
      fillColor: SECOND,
      fillOpacity: 1,
      interactive: false,
      pane: "markerPane",
    });
    this.pin.bindTooltip("", { permanent: true, direction: "top", className: "pinned" });
    const names = page.streets ? "a district, landmark or street" : "a region";
    const invitation = page.model.searchable ? `Words, or ${names}` : `The name of ${names}`;
    this.box.placeholder = invitation;
    this.box.ariaLabel = invitation;
  }

  listen() {
    this.box.oninput = () => {
      document.body.ariaBusy = true;
      this.stopWaiting();
      this.typing = setTimeout(() => this.ask(false), TYPING_PAUSE_MS);
    };
    this.box.onblur = () => {
      this.entered = true;
    };
    this.box.onkeydown = ({ key }) => {
      if (key !== "Enter") return;
      this.ask(true);
      if (matchMedia("(hover: none)").matches) this.box.blur(); // That puts the keyboard away.
    };
  }

  stopWaiting() {
    clearTimeout(this.typing);
    this.typing = undefined;
  }

  /** Forget what was under way, because the address names another view. */
  reset() {
    this.stopWaiting();
    this.setComparing(false);
    this.entered = true;
  }

  /** Look for what is typed. `entered` says that the user has finished typing. */
  async ask(entered) {
    const { page, comparing } = this;
    const words = this.box.value;
    this.stopWaiting();

    // The letters of one search are one step back, until Enter or leaving the box ends it.
    const isFirst = !page.state.words || Boolean(page.state.region);
    const isNewStep = isFirst || (this.entered && words !== page.state.words);
    this.entered = entered;
    if (comparing) {
      this.seeking = Boolean(words.trim());
      announce(!this.seeking && COMPARE_PROMPT);
      await page.go({ words }, isNewStep, true);
      return;
    }
    await page.go({ words, region: "", other: "", colour: "", picked: "" }, isNewStep);
    const { found } = page.scene;
    if (found?.text === words) await this.visitBest(found, entered);
  }

  /** Look for a text as if it had been typed and entered. */
  enter(text) {
    this.box.value = text;
    return this.ask(true);
  }

  /** Go to a district or region of just that name, and on Enter to whatever is clearly meant. */
  async visitBest({ named, namesKind }, entered) {
    // "Pizza" asks for pizzerias, even if one landmark has that word in its name.
    const sole = entered && !namesKind ? named.sole : null;
    const best = named.exact ?? sole;
    if (!best) return;
    const isArea = best.spot ? isWide(best.spot.kind) : !best.isCell;
    if (!entered && !isArea) return;
    if (best.spot) this.visit(best.spot);
    else await this.visitRegion(best.row);
  }

  /** Go to a district, landmark or street. */
  visit(spot) {
    const metres = METRES_ROUND[spot.kind] ?? METRES_ROUND_LANDMARK;
    this.page.fit(L.latLng(spot.lat, spot.lon).toBounds(metres));
    this.pinDown(spot);
  }

  async visitRegion(row) {
    const { page } = this;
    const shapes = await page.model.shapes(page.model.layerOf(row));
    const { lat, lng } = page.map.unproject(shapes.spot(row), 0);
    page.fit(page.degrees(shapes.extent([row])).pad(0.4), CLOSEST_ZOOM_ON_REGION);
    this.pinDown({ lat, lon: lng, name: page.model.label(row) });
  }

  /** Pin a place, and move the map if the place is off it or under its cards. */
  bringIntoView(place) {
    const { map } = this.page;
    map.panInside([place.lat, place.lon], {
      paddingTopLeft: PIN_ROOM.add([cardsWidth(map), 0]),
      paddingBottomRight: PIN_ROOM,
      animate: false,
    });
    this.pinDown(place);
  }

  /** Put the view's own pin on a place. */
  pinDown(place) {
    this.page.note({ pin: pinText(place) });
    this.point();
    this.page.map.fire("moveend"); // The map is lettered again, clear of the pin's name.
  }

  /** Mark a place for the moment. Without one, the pin goes back to where the view has it. */
  point(place = pinnedPlace(this.page.state.pin)) {
    if (!place) {
      this.pin.remove();
      return;
    }
    this.pin.setTooltipContent(make("b", null, place.name));
    this.pin.setLatLng([place.lat, place.lon]).addTo(this.page.map);
  }

  /** Start or end the choice of a second region. */
  setComparing(comparing) {
    if (comparing !== this.comparing) announce(comparing && COMPARE_PROMPT);
    this.comparing = comparing;
    this.seeking = false;
    byId("compare")?.setAttribute("aria-pressed", comparing);
  }

  /** Bring the box, the hints under it and the pin into line with a scene. */
  show(scene) {
    if (!this.typing) this.box.value = scene.state.words;
    const shown = this.forPanel(scene);
    const needsHints = narrow() && shown.found && !shown.region;
    fill(byId("hints"), needsHints && searchHints(this.page, shown));
    this.point();
  }

  /** The scene as the panel shows it. While a second region is sought, the `first` gives way. */
  forPanel(scene) {
    if (!this.seeking || !scene.found) return scene;
    return { ...scene, region: null, other: null, first: scene.region };
  }
}
